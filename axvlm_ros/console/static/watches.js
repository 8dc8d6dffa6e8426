// The node's watches.

import { setChildren } from './dom.js';
import { WatchCard } from './watch_card.js';

export class Watches {
  #connection;
  #actions;
  #list = document.querySelector('#watches ul');
  #cards = new Map();
  #isReady = false;
  #run = null;

  constructor(connection, actions) {
    this.#connection = connection;
    this.#actions = actions;
    connection.on('reset', () => {
      this.#run = null;
      this.#cards.forEach((card) => card.restart());
    });
    connection.on('state', (state) => this.#onState(state));
    connection.on('reading', (reading) => this.#cards.get(reading.watch)?.readings.add(reading));
    connection.on('entry', (entry) => {
      // While no page is open the console hears no answers, so an earlier one may not be the latest.
      if (entry.time >= connection.openedAt) this.#cards.get(entry.watch)?.offer(entry);
    });
    connection.on('lost', () => this.#setStatus(false, this.#run));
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
    this.#setStatus(node.status === 'ready', node.run);
  }

  /** What was read before an outage or a restart must not come back as current after it. */
  #setStatus(isReady, run) {
    if ((this.#isReady && !isReady) || run !== (this.#run ?? run)) {
      this.#cards.forEach((card) => card.readings.withdraw(this.#connection.now));
    }
    this.#isReady = isReady;
    this.#run = run;
    this.tick();
  }
}
