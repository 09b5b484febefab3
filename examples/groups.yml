# yaml-language-server: $schema=../schema.json
# (step1 then step2) beside step3, then step4, without a single `needs`.
pipeline:
  env: { STAGE: preview }
  serial:
    middle:
      parallel:
        chain:
          serial:
            step1: echo "Step 1 of $STAGE" && sleep 0.2
            step2: echo "Step 2 of $STAGE" && sleep 0.2
        step3: echo "Step 3 of $STAGE" && sleep 0.3
    step4: echo "Step 4 of $STAGE"
