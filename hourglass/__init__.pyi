# The public names. `__init__.py` reads this file, and imports each on first use.
from .analysis.comparison import acompare as acompare, compare as compare
from .analysis.diagnostics import adiagnose as adiagnose, diagnose as diagnose
from .analysis.exports import aexport as aexport, export as export
from .analysis.page import areport as areport, report as report
from .analysis.votes import avote as avote, vote as vote
from .domains.base import Domain as Domain
from .domains.pairs.learned import Learned as Learned
from .errors import Stopped as Stopped, UserError as UserError
from .graph import Graph as Graph, InvalidOutput as InvalidOutput, Parallel as Parallel, Stage as Stage, stage as stage
from .models import ModelSpec as ModelSpec
from .runs.checking import acheck as acheck, check as check
from .runs.estimate import estimate as estimate
from .runs.launch import (
    acompete as acompete,
    aresume as aresume,
    arun as arun,
    compete as compete,
    resume as resume,
    run as run,
)
from .runs.learning import alearn as alearn, learn as learn
from .runs.machine import doctor as doctor, setup as setup
from .runs.recipes import aexperiment as aexperiment, experiment as experiment
from .runs.run import Run as Run
from .sandboxes import Attempt as Attempt
from .state import (
    Example as Example,
    Feedback as Feedback,
    Outcome as Outcome,
    Problem as Problem,
    Score as Score,
    State as State,
    Task as Task,
)

__version__: str
