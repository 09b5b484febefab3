# yaml-language-server: $schema=../schema.json
# The checks start once the server answers, and the server is stopped after the last of them.
server:
  service: true
  ready: { url: 'http://127.0.0.1:18473/health', timeout: 30s }
  run: |
    node -e "http.createServer((request, response) => response.end(request.url)).listen(18473, '127.0.0.1')"

check:
  needs: server
  matrix: { page: [orders, users] }
  run: |
    node -e "fetch('http://127.0.0.1:18473/' + process.env.MATRIX_PAGE).then(async (reply) => console.log('Got', await reply.text()))"
