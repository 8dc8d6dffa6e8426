// All of the node's cameras, of which one is selected.

import { CameraView } from './camera_view.js';

export class Cameras {
  element = document.querySelector('#cameras');
  /** The CameraView that questions go to; undefined while no camera is known. */
  selected;
  #connection;
  #views = new Map();

  constructor(connection) {
    this.#connection = connection;
    connection.on('reset', () => this.#views.forEach((view) => view.overlay.clear()));
    connection.on('state', (state) => this.#setNames(state.cameras.map(({ name }) => name)));
    connection.on('entry', (entry) => this.#onEntry(entry));
    connection.on('lost', () => this.tick());
    document.addEventListener('visibilitychange', () => this.tick());
  }

  tick() {
    this.#views.forEach((view) => view.update(this.#connection));
  }

  #setNames(names) {
    for (const [name, view] of this.#views) {
      if (names.includes(name)) continue;
      view.close();
      view.element.remove();
      this.#views.delete(name);
    }
    for (const name of names.filter((each) => !this.#views.has(each))) {
      const view = new CameraView(name, () => this.#select(view));
      this.#views.set(name, view);
      this.element.append(view.element);
    }
    document.querySelector('#no-cameras').hidden = names.length > 0;
    this.#select(this.#views.get(this.selected?.name) ?? this.#views.get(names[0]));
    this.tick();
  }

  #select(selected) {
    this.selected = selected;
    this.#views.forEach((view) => (view.isSelected = view === selected));
  }

  #onEntry(entry) {
    if (entry.watch || entry.kind === 'recall') return;
    const view = this.#views.get(entry.camera);
    view?.overlay.show(entry);
    view?.update(this.#connection);
  }
}
