// Top-level files that are there for people and for GitHub. No build reads them, so `affected` and the cache both
// leave them out of the files that every package shares.
import picomatch from 'picomatch';

const matches = picomatch([
  '{,.github/}{README,CHANGELOG,CONTRIBUTING,CODE_OF_CONDUCT,SECURITY}.md',
  '{,.github/}CODEOWNERS',
  '.github/{ISSUE_TEMPLATE/*,PULL_REQUEST_TEMPLATE.md,pull_request_template.md,FUNDING.yml,dependabot.yml}',
  '.changeset/*.md',
]);

/** The path has forward slashes. */
export function isInert(pathFromRoot: string): boolean {
  return matches(pathFromRoot);
}
