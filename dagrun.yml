# yaml-language-server: $schema=./schema.json
# dagrun's own checks. After `npm ci`, run them with `node dist/cli/index.js`.
eslint: npx eslint --max-warnings 0 .
prettier: npx prettier --check .
types: npx tsc --noEmit

bundle:
  name: dist/ matches the source
  run: npm run bundle -- --check

# The tests run dist/, so they would prove nothing about a stale one.
test:
  needs: bundle
  weight: 2
  run: npm test
