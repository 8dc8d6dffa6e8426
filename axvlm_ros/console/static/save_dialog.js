// "Save as test": the very frame, what the model said, and the right answer.

import { frameOf } from './boxes.js';
import { offerCopy } from './clipboard.js';
import { definitions, el } from './dom.js';
import { outcomeOf } from './outcome.js';
import { truthFields } from './truth.js';
import { ago, questionOf } from './words.js';

export class SaveDialog {
  #connection;
  #dialog = document.querySelector('#save-dialog');
  #form = this.#dialog.querySelector('form');
  #error = this.#form.querySelector('.error');
  #saved = this.#dialog.querySelector('.saved');
  /** `{id, read, isBusy}` of the answer that is shown. */
  #case = null;

  constructor(connection) {
    this.#connection = connection;
    offerCopy(this.#saved);
    connection.on('reset', () => this.#dialog.open && this.#hold());
    this.#form.addEventListener('submit', (event) => {
      event.preventDefault();
      this.#save();
    });
  }

  open(entry) {
    const { fields, read } = truthFields(entry);
    this.#case = { id: entry.id, read, isBusy: false };
    this.#dialog.querySelector('.case .screen').replaceChildren(frameOf(entry));
    this.#dialog
      .querySelector('.said')
      .replaceChildren(
        el('h3', { dir: 'auto' }, questionOf(entry)),
        el('p.hint', `The model said, ${ago(this.#connection.now - entry.time)}:`),
        outcomeOf(entry),
      );
    this.#form.reset();
    this.#form.querySelector('.truth').replaceChildren(...fields);
    this.#form.hidden = this.#form.elements.save.disabled = false;
    this.#saved.hidden = true;
    this.#error.textContent = '';
    this.#dialog.showModal();
    this.#form.querySelector(':checked')?.focus();
    this.#hold();
  }

  /** Have the console keep the frame for as long as this connection lasts. */
  async #hold() {
    const shown = this.#case;
    const { error } = await this.#connection.request('hold', { entry: shown.id });
    if (shown !== this.#case) return;
    this.#error.textContent = error;
    this.#form.elements.save.disabled = Boolean(error);
  }

  async #save() {
    const shown = this.#case;
    if (shown.isBusy) return;
    const data = new FormData(this.#form);
    shown.isBusy = true;
    const fields = { ...shown.read(data), entry: shown.id, name: data.get('case').trim() };
    const reply = await this.#connection.request('save', fields);
    shown.isBusy = false;
    if (shown !== this.#case) return;
    this.#error.textContent = reply.error;
    if (!reply.error) this.#showSaved(reply);
  }

  #showSaved({ command, spec, picture }) {
    this.#saved.querySelector('pre').textContent = command;
    this.#saved
      .querySelector('dl')
      .replaceChildren(...definitions({ Spec: spec, Picture: picture }));
    this.#saved.querySelector('[role=status]').textContent = '';
    this.#form.hidden = true;
    this.#saved.hidden = false;
    this.#saved.querySelector('.notice').focus();
  }
}
