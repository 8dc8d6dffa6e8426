// The node's diagnostics, problems first.

import { definitions, el, icon, setChildren, setText } from './dom.js';
import { capitalised, counted } from './words.js';

const LEVELS = ['error', 'warn', 'ok'];
const SPOKEN = { error: 'Error: ', warn: 'Warning: ', ok: 'OK: ' };

export class Health {
  #list = document.querySelector('#health ul');
  #pill = document.querySelector('#problems');
  #rows = new Map();

  constructor(connection) {
    connection.on('state', (state) => this.#show(state.health));
    connection.on('lost', () => this.#show([]));
  }

  #show(health) {
    const parts = [...health].sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
    this.#rows = new Map(parts.map(({ part }) => [part, this.#rows.get(part) ?? new Row(part)]));
    parts.forEach((each) => this.#rows.get(each.part).update(each));
    setChildren(
      this.#list,
      [...this.#rows.values()].map((row) => row.element),
    );

    const problems = parts.filter(({ level }) => level !== 'ok');
    this.#pill.hidden = !problems.length;
    this.#pill.dataset.level = problems[0]?.level ?? 'ok';
    setText(this.#pill, counted(problems.length, 'problem'));
  }
}

class Row {
  #mark = el('span.mark');
  #message = el('span.message');
  #values = el('dl.values');

  constructor(part) {
    const summary = el('summary', this.#mark, el('b', capitalised(part)), ' ', this.#message);
    this.element = el('li', el('details', summary, this.#values));
  }

  update({ level, message, values }) {
    if (this.element.dataset.level !== level) {
      this.element.dataset.level = level;
      this.#mark.replaceChildren(icon(level), el('span.unseen', SPOKEN[level]));
    }
    setText(this.#message, message);
    const fresh = el('dl', definitions(values));
    if (fresh.textContent !== this.#values.textContent)
      this.#values.replaceChildren(...fresh.children);
  }
}
