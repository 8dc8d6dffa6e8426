// The node's settings, as a parameter file to copy.

import { offerCopy } from './clipboard.js';
import { setText } from './dom.js';

export class ParametersDialog {
  #dialog = document.querySelector('#parameters-dialog');
  #status = this.#dialog.querySelector('[role=status]');

  constructor(connection) {
    offerCopy(this.#dialog);
    connection.on('state', (state) => this.#show(state.parameter_file));
    this.#show('');
  }

  open() {
    this.#status.textContent = '';
    this.#dialog.showModal();
  }

  #show(file) {
    setText(
      this.#dialog.querySelector('pre'),
      file || '# The node has not told its parameters yet.',
    );
    this.#dialog.querySelector('.primary').disabled = !file;
  }
}
