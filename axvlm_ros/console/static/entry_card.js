// One request in the list of answers. Its buttons outlive its updates, and so keep the focus.

import { frameOf } from './boxes.js';
import { button, el, icon, setText } from './dom.js';
import { outcomeOf } from './outcome.js';
import { ago, questionOf } from './words.js';

const THUMBNAIL_WIDTH = 240;

export class EntryCard {
  entry;
  #question = el('h3', { dir: 'auto' });
  #facts = el('span');
  #age = el('span');
  #outcome = el('div');
  #unsavable = el('p.hint');
  #thumbnail;
  #cancel;
  #save;

  /** Each action is given the entry. */
  constructor({ show, cancel, save }) {
    this.#thumbnail = button('button.thumbnail.screen', () => show(this.entry), {
      'aria-label': 'Show its frame',
    });
    this.#cancel = button('button.quiet', () => cancel(this.entry), 'Cancel');
    this.#save = button('button.quiet', () => save(this.entry), icon('save'), 'Save as test');
    this.element = el(
      'li.entry.panel',
      el('div.body', this.#thumbnail, this.#question, this.#outcome, this.#unsavable),
      el('footer', el('p.hint', this.#facts, this.#age), this.#cancel, this.#save),
    );
    this.element.addEventListener('click', ({ target }) => {
      const isPlainClick = !target.closest('button') && getSelection().isCollapsed;
      if (isPlainClick && this.entry.frame) show(this.entry);
    });
  }

  update(entry) {
    if (entry.frame && !this.entry?.frame) this.#thumbnail.append(frameOf(entry, THUMBNAIL_WIDTH));
    this.entry = entry;
    const isAnswered = !entry.pending && entry.ok;
    const isOurs = entry.route === 'console';
    const facts = [
      !isOurs && `via ${entry.route}`,
      entry.camera,
      isAnswered && entry.seconds && `took ${entry.seconds.toFixed(1)} s`,
    ];

    setText(this.#question, questionOf(entry));
    setText(
      this.#facts,
      facts
        .filter(Boolean)
        .map((fact) => `${fact} · `)
        .join(''),
    );
    setText(
      this.#unsavable,
      isAnswered && entry.kind !== 'recall' && entry.frame ? entry.unsavable : '',
    );
    this.#outcome.replaceChildren(outcomeOf(entry));
    this.#thumbnail.hidden = !entry.frame;
    this.#cancel.hidden = !(entry.pending && entry.can_cancel);
    this.#save.hidden = !isSavable(entry);
    this.element.classList.toggle('foreign', !isOurs);
    this.element.classList.toggle('has-frame', Boolean(entry.frame));
    this.element.setAttribute('aria-busy', entry.pending);
  }

  tick(now) {
    // The times that a recall tells do not move on.
    const prefix = this.entry.kind === 'recall' ? 'as of ' : '';
    setText(this.#age, prefix + ago(now - this.entry.time));
  }
}

export function isSavable(entry) {
  return !entry.pending && entry.ok && Boolean(entry.frame) && !entry.unsavable;
}
