from ._adapters.chunks import Chunks
from ._engine.diagnostics import *
from .control import *
from .groups import *
from .location import *
from .losses import *
from .moments import *
from .outliers import *
from .quantiles import *
from .rolling import *
from .scale import *
from .trimming import *

qn = None
