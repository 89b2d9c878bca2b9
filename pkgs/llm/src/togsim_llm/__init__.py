"""The steps of Hugging Face language models, timed from their configs alone."""

from togsim_llm.block_tables import ORDERS, Paging
from togsim_llm.config import load_config
from togsim_llm.formats import FORMATS, Scheme
from togsim_llm.routing import Routing
from togsim_llm.server import Server
from togsim_llm.step_costs import StepCosts
from togsim_llm.steps import Options, Study, row_of

__all__ = [
    "FORMATS",
    "ORDERS",
    "Options",
    "Paging",
    "Routing",
    "Scheme",
    "Server",
    "StepCosts",
    "Study",
    "load_config",
    "row_of",
]
