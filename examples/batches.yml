# yaml-language-server: $schema=../schema.json
# Lints the example graphs for trailing white space, four files to a batch, two batches at a time.
files: ls examples/*.yml

lint:
  stdin: files
  chunk: 4
  max-parallel: 2
  run: |
    files=$(cat)
    if grep -n ' $' $files; then exit 1; fi
    echo "Batch $DAGRUN_BATCH is clean:" $files
