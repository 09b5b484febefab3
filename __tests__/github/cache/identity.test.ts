import { identify } from '../../../src/github/cache/identity';

const jobOf = (matrix, file = 'ci.yml@refs/heads/main') =>
  identify({ GITHUB_WORKFLOW_REF: `o/r/.github/workflows/${file}`, GITHUB_JOB: 'a' }, 'a', matrix).job;

test("a job is the same on any ref, however its matrix is written, and whatever its shard's targets", () => {
  expect(jobOf('null', 'ci.yml@refs/tags/lib.yml@1')).toBe(jobOf(''));
  expect(jobOf('{\n  "os": "x",\n  "node": 20\n}')).toBe(jobOf('{"node":20,"os":"x"}'));
  expect(jobOf('{"shard":1,"targets":"a"}')).toBe(jobOf('{"shard":1,"targets":"b"}'));
});

test('workflow files and legs differ', () => {
  const legs = [
    '{"shard":1,"targets":"a"}',
    '{"shard":2,"targets":"a"}',
    '{"targets":"a"}',
    '{"targets":"b"}',
  ];
  const jobs = [jobOf(''), jobOf('', 'other.yml@refs/heads/main'), ...legs.map((leg) => jobOf(leg))];
  expect(new Set(jobs).size).toBe(jobs.length);
});
