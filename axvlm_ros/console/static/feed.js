// The list of answers, newest first.

import { EntryCard } from './entry_card.js';

// Of the console's own, and as many of others', so that a busy robot cannot push the former out.
const MAX_CARDS = 25;
const LOST = {
  pending: false,
  ok: false,
  status: 'CONSOLE_LOST',
  error: 'The console was lost meanwhile.',
};

export class Feed {
  #connection;
  #actions;
  #list = document.querySelector('#answers ol');
  /** By id, oldest first. */
  #cards = new Map();

  constructor(connection, { show, save }) {
    this.#connection = connection;
    this.#actions = { show, save, cancel: ({ id }) => connection.request('cancel', { entry: id }) };
    connection.on('reset', () => [...this.#cards.values()].forEach((card) => this.#remove(card)));
    connection.on('entry', (entry) => entry.watch || this.#onEntry(entry));
    connection.on('lost', () => {
      this.#cards.forEach((card) => card.entry.pending && card.update({ ...card.entry, ...LOST }));
    });
    document.querySelector('#answers .check input').addEventListener('change', ({ target }) => {
      this.#list.classList.toggle('only-ours', target.checked);
    });
  }

  tick() {
    this.#cards.forEach((card) => card.tick(this.#connection.now));
  }

  #onEntry(entry) {
    const isNew = !this.#cards.has(entry.id);
    if (isNew) this.#cards.set(entry.id, new EntryCard(this.#actions));
    const card = this.#cards.get(entry.id);
    card.update(entry);
    card.tick(this.#connection.now);
    if (!isNew) return;

    this.#list.prepend(card.element);
    const isOurs = entry.route === 'console';
    if (isOurs) this.#list.scrollTop = 0;
    const alike = [...this.#cards.values()].filter(
      (each) => (each.entry.route === 'console') === isOurs,
    );
    alike.slice(0, -MAX_CARDS).forEach((each) => this.#remove(each));
  }

  #remove(card) {
    card.element.remove();
    this.#cards.delete(card.entry.id);
  }
}
