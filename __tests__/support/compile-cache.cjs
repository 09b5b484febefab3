require('node:module').enableCompileCache(`${__dirname}/../../node_modules/.cache/dagrun-tests`);
