// Adds, changes or removes a watch. It is filled only as it opens, so typing is never overwritten.

import { announce } from './dom.js';

const NUMBERS = ['period', 'on_above', 'off_below'];

export class WatchDialog {
  #connection;
  #dialog = document.querySelector('#watch-dialog');
  #form = this.#dialog.querySelector('form');
  #fields = this.#form.elements;
  #error = this.#form.querySelector('.error');
  /** As it was when the dialog opened; undefined for a new one. */
  #watch;
  #isBusy = false;

  constructor(connection) {
    this.#connection = connection;
    this.#form.addEventListener('submit', (event) => {
      event.preventDefault();
      this.#send('set_watch', this.#values(), 'is set');
    });
    this.#fields.discard.addEventListener('click', () =>
      this.#send('remove_watch', {}, 'is removed'),
    );
  }

  /** With no `watch`, it adds one. */
  open(watch) {
    const fields = this.#fields;
    const cameras = this.#connection.state?.cameras ?? [];
    this.#watch = watch;
    this.#form.reset();
    this.#error.textContent = '';
    this.#dialog.querySelector('h2').textContent = watch
      ? `Edit watch ${watch.name}`
      : 'Add a watch';
    // An empty camera means the first. Naming it would count as a change, and restart the plot.
    const valueOf = (name, index) => (index === 0 && watch?.camera === '' ? '' : name);
    fields.camera.replaceChildren(
      ...cameras.map(({ name }, index) => new Option(name, valueOf(name, index))),
    );
    fields.watch.closest('label').hidden = Boolean(watch);
    fields.discard.hidden = !watch;
    if (watch) {
      fields.watch.value = watch.name;
      for (const name of ['question', 'camera', ...NUMBERS]) fields[name].value = watch[name];
    }
    this.#dialog.showModal();
  }

  /** Only those that were edited, so that what others changed meanwhile stays. */
  #values() {
    const fields = this.#fields;
    const values = {
      ...Object.fromEntries(NUMBERS.map((name) => [name, fields[name].valueAsNumber])),
      question: fields.question.value.trim(),
      camera: fields.camera.value,
    };
    const edited = Object.entries(values).filter(([name, value]) => value !== this.#watch?.[name]);
    return { ...Object.fromEntries(edited), is_new: !this.#watch };
  }

  async #send(type, values, outcome) {
    if (this.#isBusy) return;
    const name = this.#fields.watch.value.trim();
    this.#isBusy = true;
    const { error } = await this.#connection.request(type, { name, ...values });
    this.#isBusy = false;
    this.#error.textContent = error;
    if (error) return;
    this.#dialog.close();
    if (type === 'remove_watch') document.querySelector('#add-watch').focus();
    announce(`Watch ${name} ${outcome}.`);
  }
}
