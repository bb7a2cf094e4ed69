// A map of labels as a value and how often it repeats, and so on.

export function pack(labels) {
  const runs = [];
  for (const label of labels) {
    if (label === runs.at(-2)) runs[runs.length - 1]++;
    else runs.push(label, 1);
  }
  return runs;
}

export function unpack(runs) {
  const labels = new Uint8Array(runs.reduce((total, value, i) => total + (i % 2) * value, 0));
  for (let i = 0, start = 0; i < runs.length; i += 2) labels.fill(runs[i], start, (start += runs[i + 1]));
  return labels;
}
