/** Environment variables, or any other texts by name. */
export type Variables = Readonly<Record<string, string>>;
