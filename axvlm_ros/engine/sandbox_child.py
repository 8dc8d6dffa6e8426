"""The child process of `sandbox.py`: a line of JSON in for each task, and a line out.

It is run as a script, and imports nothing of this package, so that it starts fast and stays small.
"""

import json
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn


def load_tasks() -> dict[str, Callable[..., Any]]:
    from jsonschema import Draft202012Validator, ValidationError, validators
    from llguidance import LLMatcher
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    def validate(schema_text: str, text: str) -> dict[str, str]:
        """What is wrong with the 'answer' or with the 'schema'; empty if nothing is."""
        try:
            value = json.loads(text, parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            return {'answer': str(error)}
        schema = json.loads(schema_text)
        validator = validators.validator_for(schema, Draft202012Validator)
        try:
            # An empty registry keeps a $ref from being fetched over the network.
            validator(schema, registry=Registry()).validate(value)
        except ValidationError as error:
            return {'answer': error.message}
        except Unresolvable as error:
            return {'schema': f'refers to {error.ref!r}; put it in $defs'}
        except RecursionError:
            return {'schema': 'recurses too deeply; look for a $ref that leads back to itself'}
        except MemoryError:
            raise
        except Exception as error:  # The metaschema does not catch every malformed schema.
            return {'schema': f'cannot be applied ({error}); simplify it'}
        return {}

    return {'validate': validate, 'compile': LLMatcher.validate_grammar}


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f'{name} is not JSON')


def serve(megabytes: int) -> None:
    tasks = load_tasks()
    # The kernel holds the limits, so they apply inside native code, and with the parent gone.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A lower limit is in force already.
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # From here on, the parent reports failures.
    try:
        for line in sys.stdin.buffer:
            task, cpu_seconds, *arguments = json.loads(line)
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
            result = tasks[task](*arguments)
            signal.setitimer(signal.ITIMER_PROF, 0)
            print(json.dumps(result), flush=True)
    except MemoryError:
        os.abort()  # As Rust does.


if __name__ == '__main__':
    sys.path[:] = sys.argv[2:]
    serve(int(sys.argv[1]))
