// An answer's own frame, shown in place of the live picture.

import { frameOf } from './boxes.js';
import { button, el, setText } from './dom.js';
import { ago, answerOf, questionOf } from './words.js';

export class Review {
  #connection;
  #element = document.querySelector('#review');
  #age = el('p.chip');
  #back = button('button.back', () => this.close(), 'Back to live');
  #entry = null;
  #opener = null;

  constructor(connection) {
    this.#connection = connection;
    connection.on('reset', () => this.close());
    this.#element.addEventListener('keydown', ({ key }) => key === 'Escape' && this.close());
  }

  open(entry) {
    this.#entry = entry;
    this.#opener = document.activeElement;
    const caption = el(
      'div.caption',
      el('p.asked', el('bdi', questionOf(entry))),
      el('p.answer', { dir: 'auto' }, answerOf(entry)),
    );
    this.#element.replaceChildren(frameOf(entry), this.#age, this.#back, caption);
    this.#element.hidden = false;
    this.tick();
    this.#back.focus({ preventScroll: true });
    this.#element.scrollIntoView({ block: 'nearest' });
  }

  close() {
    if (this.#element.contains(document.activeElement)) this.#opener.focus({ preventScroll: true });
    this.#entry = this.#opener = null;
    this.#element.hidden = true;
    this.#element.replaceChildren();
  }

  tick() {
    if (!this.#entry) return;
    const { camera, time } = this.#entry;
    setText(this.#age, `Still of ${camera}, ${ago(this.#connection.now - time)}`);
  }
}
