// From unit vectors to points [x, y] in the plane.

const STARTS = 16;
const ROUNDS = 60;
const LONGEST_LINE = 0.3; // short lines seldom cross
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

const dot = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);

export const cosinesOf = (vectors) => vectors.map((a) => vectors.map((b) => dot(a, b)));

/** Key 0 is the query, and the others follow best first. Minimises Σ (‖pᵢ − pⱼ‖ − dᵢⱼ)² / dᵢⱼ². */
export function neighborhood(cosines, tree) {
  const wanted = wantedDistances(cosines);
  for (const [i, j] of tree) if (i) wanted[i][j] = wanted[j][i] = Math.min(wanted[i][j], LONGEST_LINE);
  let best = null;
  for (let start = 1; start <= STARTS; start++) {
    const points = wanted[0].map((radius, i) =>
      [Math.cos, Math.sin].map((axis) => radius * axis(i * start * GOLDEN_ANGLE)),
    );
    let stress;
    for (let round = 0; round < ROUNDS; round++) stress = relax(points, wanted);
    if (!best || stress < best.stress) best = { points, stress };
  }
  return best.points;
}

// In many dimensions all distances are much alike, and would draw a ring. Their ranks spread the keys over a disc.
function wantedDistances(cosines) {
  const size = cosines.length;
  const wanted = cosines.map(() => Array(size).fill(0));
  const pairs = [];
  for (let i = 1; i < size; i++) {
    wanted[0][i] = wanted[i][0] = 0.25 + 0.75 * Math.sqrt(i / size);
    for (let j = 1; j < i; j++) pairs.push([i, j]);
  }
  pairs.sort(([a, b], [c, d]) => cosines[c][d] - cosines[a][b]);
  pairs.forEach(([i, j], rank) => (wanted[i][j] = wanted[j][i] = 0.15 + 1.9 * ((rank + 1) / pairs.length) ** 0.75));
  return wanted;
}

/** Moves each point but the query to the weighted mean of where the others want it. Returns the stress. */
function relax(points, wanted) {
  let stress = 0;
  for (let i = 1; i < points.length; i++) {
    let [x, y, total] = [0, 0, 0];
    for (let j = 0; j < points.length; j++) {
      if (i === j) continue;
      const [dx, dy] = [points[i][0] - points[j][0], points[i][1] - points[j][1]];
      const distance = Math.hypot(dx, dy) || 1e-9;
      const weight = 1 / wanted[i][j] ** 2;
      x += weight * (points[j][0] + (dx * wanted[i][j]) / distance);
      y += weight * (points[j][1] + (dy * wanted[i][j]) / distance);
      total += weight;
      stress += weight * (distance - wanted[i][j]) ** 2;
    }
    points[i] = [x / total, y / total];
  }
  return stress;
}

/** The first four vectors are a, b, c and d. Across is (b − a) + (d − c); down is the rest of (c − a) + (d − b). */
export function analogyPlane(vectors) {
  const [a, b, c, d] = vectors;
  const across = a.map((_, at) => b[at] - a[at] + d[at] - c[at]);
  const apart = a.map((_, at) => c[at] - a[at] + d[at] - b[at]);
  const shared = dot(apart, across) / (dot(across, across) || 1);
  const down = apart.map((value, at) => value - shared * across[at]);
  return vectors.map((vector) => [dot(vector, across), dot(vector, down)]);
}

/** The pairs [i, j] of the tree that joins all keys by their greatest cosines (Prim). */
export function spanningTree(cosines) {
  const outside = new Map(cosines.slice(1).map((_, i) => [i + 1, 0])); // key -> its closest within the tree
  const pairs = [];
  while (outside.size) {
    const [next, parent] = [...outside].reduce(([a, b], [c, d]) => (cosines[a][b] >= cosines[c][d] ? [a, b] : [c, d]));
    pairs.push([parent, next]);
    outside.delete(next);
    for (const [key, closest] of outside) if (cosines[key][next] > cosines[key][closest]) outside.set(key, next);
  }
  return pairs;
}
