// History holds what a job's polls have brought, and marks the attempts whose work was done again.
export class History {
  watch = "";
  ended = [];
  incidents = [];
  #succeeded = new Map();

  get query() {
    return new URLSearchParams({ watch: this.watch, from: this.ended.length, incidents: this.incidents.length });
  }

  take({ watch, ended = [], incidents = [] }) {
    if (watch !== this.watch) [this.watch, this.ended, this.incidents, this.#succeeded] = [watch, [], [], new Map()];
    this.incidents = this.incidents.concat(incidents);
    for (const attempt of ended) {
      this.ended.push(attempt);
      if (attempt.kind !== "Run" || attempt.outcome !== "Succeeded") continue;
      const task = `${attempt.stage}/${attempt.index}`;
      const earlier = this.#succeeded.get(task);
      if (earlier) earlier.redone = true;
      this.#succeeded.set(task, attempt);
    }
  }
}
