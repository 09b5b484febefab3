# yaml-language-server: $schema=../schema.json
# `download` fails twice and then passes, which the summary marks as flaky.
scratch: echo "ATTEMPTS=$(mktemp)" >> "$GITHUB_ENV"

download:
  needs: scratch
  # Waits 100 ms, then 200 ms, then 400 ms, and holds no slot meanwhile.
  retry: { count: 3, delay: 100ms, backoff: 2 }
  run: |
    echo attempt >> "$ATTEMPTS"
    test "$(wc -l < "$ATTEMPTS")" -ge 3

clean-up:
  needs: download
  if: always()
  run: rm -f "$ATTEMPTS"
