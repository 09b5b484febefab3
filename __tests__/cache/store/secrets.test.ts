import { isCredential, secretsInDotEnv, secretsInVariables } from '../../../src/cache/store/secrets';

test('credentials are told by their names', () => {
  const credentials =
    `TOKEN NPM_TOKEN npm_config__authToken CLIENT_SECRET PGPASSWORD DB_PASS MYSQL_PWD STRIPE_API_KEY
    OPENAI_KEY APIKEY AWS_SECRET_ACCESS_KEY APP_PRIVATE_KEY SECRET_KEY_BASE SIGNING_KEY_BASE64 GH_PAT GCP_CREDENTIALS
    SENTRY_DSN GPG_PASSPHRASE SLACK_WEBHOOK_URL SLACK_WEBHOOK STRIPE_API_KEY_PROD DB_PASSWORD_STAGING SECRET_STRIPE`.split(
      /\s+/,
    );
  const others =
    `PATH PWD OLDPWD KEY MONKEY COMPAT BYPASS CACHE_KEY SONAR_PROJECT_KEY MATRIX_KEY SSH_AUTH_SOCK
    TOKEN_URL PASSWORD_FILE SSH_PUBLIC_KEY NEXT_PUBLIC_API_KEY VITE_SENTRY_DSN REACT_APP_TOKEN
    STRIPE_PUBLISHABLE_KEY SECRET_NAME TOKENIZERS_PARALLELISM ACTIONS_ID_TOKEN_REQUEST_URL`.split(/\s+/);
  expect([...credentials, ...others].filter(isCredential)).toEqual(credentials);
});

test('variables give their credentials, and the passwords in URLs', () => {
  const env = {
    API_KEY: 'sk_live_0123',
    SHORT_TOKEN: 'abc',
    POSTGRES_PASSWORD: 'postgres',
    JAVA_HOME: '/usr/lib/jvm/temurin-17-jdk-amd64',
    DATABASE_URL: 'postgres://app:p%40ss%zzword@db:5432/app',
    REGISTRY: 'https://example.com:8443/@scope/name',
    VITE_TOKEN: 'meant-for-the-browser',
  };
  expect(secretsInVariables(env)).toEqual(['sk_live_0123', 'p%40ss%zzword', 'p@ss%zzword']);
});

const DOT_ENV = `PIN=1234
# A comment
export DB_PASSWORD="swordfish"
REGION=eu-west-1
SALT=0123456789abcdef # for cookies
NODE_ENV=production
API_URL=http://localhost:3000
EMPTY_VALUE=
NEXT_PUBLIC_ID=0123456789-for-browsers
CERTIFICATE="first-long-line
second"
`;

test.each([
  ['as typed', DOT_ENV],
  ['with a byte order mark and CRLF', `\uFEFF${DOT_ENV.replaceAll('\n', '\r\n')}`],
])('a .env file %s gives its long values, its credentials and its lines', (_, text) => {
  expect(secretsInDotEnv(text).sort()).toEqual([
    '0123456789abcdef',
    'CERTIFICATE="first-long-line',
    'DB_PASSWORD="swordfish"',
    'PIN=1234',
    'REGION=eu-west-1',
    'SALT=0123456789abcdef # for cookies',
    'first-long-line\nsecond',
    'swordfish',
  ]);
});
