import { availableParallelism } from 'node:os';

export default {
  testMatch: ['<rootDir>/__tests__/**/*.test.ts'],
  testEnvironment: '<rootDir>/__tests__/support/environment.cjs',
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2024' } }] },
  // These packages ship only as ES modules, which jest has to convert.
  transformIgnorePatterns: ['/node_modules/(?!@actions/|fast-check/|pure-rand/|tinyqueue/)'],
  moduleNameMapper: {
    '^@actions/(exec|io)$': '<rootDir>/node_modules/@actions/$1/lib/$1.js',
    '^@actions/http-client$': '<rootDir>/node_modules/@actions/http-client/lib/index.js',
    '^@actions/io/lib/(.*?)(?:\\.js)?$': '<rootDir>/node_modules/@actions/io/lib/$1.js',
    '^@actions/expressions$': '<rootDir>/node_modules/@actions/expressions/dist/index.js',
    '^@actions/expressions/(.*)$': '<rootDir>/node_modules/@actions/expressions/dist/$1.js',
  },
  // The tests often wait for processes and timers, so more of them than there are cores keep those busy.
  maxWorkers: Math.ceil(1.5 * availableParallelism()),
  maxConcurrency: 12,
  // The larger a worker grows, the longer it takes to start a process.
  workerIdleMemoryLimit: '200MB',
  // In jest's sandbox, each use of a global is slow unless it is listed here.
  sandboxInjectedGlobals: [
    'Error',
    'JSON',
    'Map',
    'Math',
    'Number',
    'Object',
    'Promise',
    'Set',
    'String',
    'Symbol',
  ],
  // Only a guard against a hang: no test asserts on speed.
  testTimeout: 120_000,
};
