# yaml-language-server: $schema=../schema.json
# A task hands values to its descendants through the same files as a workflow step.
meta: |
  echo 'version=1.4.0' >> "$GITHUB_OUTPUT"
  echo 'notes=Fixes "quotes" and $(brackets)' >> "$GITHUB_OUTPUT"
  echo 'CHANNEL=beta' >> "$GITHUB_ENV"

# `from` sets a variable, so the value is never read as part of the script.
announce:
  needs: meta
  env:
    VERSION: { from: needs.meta.outputs.version }
    NOTES: { from: needs.meta.outputs.notes }
  run: echo "Version $VERSION ($CHANNEL). $NOTES"
