"""Defaults suit the embedded deployment; environment variables select production. See docs/configuration.md."""

from .accounts import *
from .api import *
from .core import *
from .security import *
from .services import *
