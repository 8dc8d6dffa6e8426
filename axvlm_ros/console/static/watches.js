// The node's watches.

import { setChildren } from './dom.js';
import { WatchCard } from './watch_card.js';

export class Watches {
  #connection;
  #actions;
  #list = document.querySelector('#watches ul');
  #cards = new Map();
  /** The run of the node while it is ready, and otherwise null. */
  #readyRun = null;

  constructor(connection, actions) {
    this.#connection = connection;
    this.#actions = actions;
    connection.on('reset', () => this.#cards.forEach((card) => card.restart()));
    connection.on('state', (state) => this.#onState(state));
    connection.on('reading', (reading) => this.#cards.get(reading.watch)?.readings.add(reading));
    connection.on('entry', (entry) => {
      // While no page is open the console hears no answers, so an earlier one may not be the latest.
      if (entry.time >= connection.openedAt) this.#cards.get(entry.watch)?.offer(entry);
    });
    connection.on('lost', () => this.#setReadyRun(null));
  }

  tick() {
    const { isOpen, isReady, now, state } = this.#connection;
    let outage = '';
    if (!isOpen) outage = 'The console is lost.';
    else if (!isReady)
      outage =
        state.node.status === 'failed' ? 'The model failed.' : `The node is ${state.node.status}.`;
    for (const [name, card] of this.#cards) {
      const health = state.health.find(({ part }) => part === `watch ${name}`);
      card.draw(now, outage, health);
    }
  }

  #onState({ node, watches }) {
    const cardOf = (name) => this.#cards.get(name) ?? new WatchCard(name, this.#actions);
    this.#cards = new Map(watches.map(({ name }) => [name, cardOf(name)]));
    watches.forEach((watch) => (this.#cards.get(watch.name).watch = watch));
    setChildren(
      this.#list,
      [...this.#cards.values()].map((card) => card.element),
    );
    this.#setReadyRun(node.status === 'ready' ? node.run : null);
  }

  /** What was read before an outage or a restart must not come back as current after it. */
  #setReadyRun(run) {
    if (run === null || run !== (this.#readyRun ?? run)) {
      this.#cards.forEach((card) => card.readings.withdraw(this.#connection.now));
    }
    this.#readyRun = run;
    this.tick();
  }
}
