# A service, a matrix, a retry and a passed value, and a later step that reads the outputs.
name: Service
on: push
permissions:
  contents: read
jobs:
  smoke:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - id: graph
        uses: OWNER/dagrun@v1
        with:
          tasks: |
            meta: echo 'version=1.4.0' >> "$GITHUB_OUTPUT"

            # It turns the first request away, as a server that is still warming up might.
            server:
              needs: meta
              service: true
              ready: { port: 18473 }
              env: { VERSION: { from: needs.meta.outputs.version } }
              shell: node {0}
              run: |
                let requests = 0;
                require('node:http').createServer((request, response) => {
                  response.statusCode = requests++ === 0 ? 503 : 200;
                  response.end(`${request.url} ${process.env.VERSION}`);
                }).listen(18473, '127.0.0.1');

            check:
              needs: server
              matrix: { page: [orders, users] }
              retry: { count: 2, delay: 200ms }
              run: |
                reply=$(curl --fail --silent --show-error "http://127.0.0.1:18473/$MATRIX_PAGE")
                echo "reply=$reply" >> "$GITHUB_OUTPUT"
      - id: announce
        env:
          VERSION: ${{ fromJSON(steps.graph.outputs.outputs).meta.version }}
          REPLY: ${{ fromJSON(steps.graph.outputs.outputs)['check/users'].reply }}
        run: echo "Version $VERSION answered with $REPLY"
