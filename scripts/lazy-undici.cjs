// @actions/core imports undici, which takes as long to load as Node takes to start, for a function that dagrun
// never calls. The bundles get this module in its place, which loads it on first use.
module.exports = new Proxy({}, { get: (_, name) => require('undici/index.js')[name] });
