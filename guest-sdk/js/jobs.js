// The queue of pending jobs, and timers. Waiting takes no time: timers only fire in order.

/** @type {(() => void)[]} */
let queue = [];
/** By id. @type {Map<number, { due: number, action: () => void }>} */
const timers = new Map();
let [now, lastId] = [0, 0];

/** @param {() => void} job */
export function enqueue(job) {
  queue.push(job);
}

export const hasJobs = () => queue.length > 0 || timers.size > 0;

/** The milliseconds that timers have waited for so far. */
export const waited = () => now;

/** Runs jobs and timers until none is left. */
export function runJobs() {
  while (hasJobs()) {
    if (queue.length) {
      const jobs = queue;
      queue = [];
      for (const job of jobs) job();
    } else {
      const [id, timer] = [...timers].reduce((first, other) => (other[1].due < first[1].due ? other : first));
      timers.delete(id);
      now = timer.due;
      timer.action();
    }
  }
}

/** @param {Function} action @param {number} [delay] @param {unknown[]} values */
function setTimeout(action, delay, ...values) {
  timers.set(++lastId, { due: now + Math.max(Number(delay) || 0, 0), action: () => action(...values) });
  return lastId;
}

/** @param {Function} action @param {number} [delay] @param {unknown[]} values */
function setInterval(action, delay, ...values) {
  const id = ++lastId;
  const arm = () => timers.set(id, { due: now + Math.max(Number(delay) || 1, 1), action: fire });
  const fire = () => {
    arm();
    action(...values);
  };
  arm();
  return id;
}

/** @param {number} id */
const clear = (id) => void timers.delete(id);

export const scheduling = { queueMicrotask: enqueue, setTimeout, setInterval, clearTimeout: clear, clearInterval: clear };
