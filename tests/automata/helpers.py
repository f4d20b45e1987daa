from functools import partial
from itertools import product

from hourglass.automata import DFA, Teacher, answer

HAS_B = DFA(alphabet=("a", "b"), start=0, accepting=(1,), transitions=((0, 1), (1, 1)))


def words(letters, longest):
    return [word for length in range(longest + 1) for word in product(range(letters), repeat=length)]


def any_dfa(states, random, alphabet="ab"):
    """Not necessarily minimal, nor even connected."""
    rows = [[random.randrange(states) for _ in alphabet] for _ in range(states)]
    return DFA.of(alphabet, rows, [random.random() < 0.5 for _ in rows], random.randrange(states))


def counter(states):
    """Accepts when the number of a's is one short of a multiple of `states`: long counterexamples, and few."""
    return DFA.of("ab", [[(i + 1) % states, i] for i in range(states)], [i == states - 1 for i in range(states)])


def teacher_of(target):
    return Teacher(target.alphabet, partial(answer, target))
