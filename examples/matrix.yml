# yaml-language-server: $schema=../schema.json
# One task for each combination, with ids such as test/postgres/en, two at a time.
test:
  matrix:
    database: [postgres, sqlite]
    locale: [en, zh]
    exclude:
      - { database: sqlite, locale: zh }
    include:
      - { database: mysql, locale: en }
  max-parallel: 2
  run: echo "Tested $MATRIX_DATABASE in $MATRIX_LOCALE"

# The matrix's own id stands for all of its members.
coverage: { needs: test, run: echo 'Merged the coverage' }
