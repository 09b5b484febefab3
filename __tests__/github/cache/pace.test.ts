import { uploadPace } from '../../../src/github/cache/pace';

test('a few uploads start at once, and 500 never exceed 90 in a minute, even after a pause', () => {
  const book = uploadPace();
  book(0);
  let now = 600_000;
  const starts = Array.from({ length: 500 }, () => (now += book(now)));
  expect(starts[29]).toBe(starts[0]);
  const inMinuteFrom = (from) => starts.filter((start) => start >= from && start < from + 60_000).length;
  expect(Math.max(...starts.map(inMinuteFrom))).toBe(89);
});
