"""A language model that answers an interview's questions, by the OpenAI-compatible chat API."""

from relcon_dask.assistant.chat import ChatAssistant
from relcon_dask.assistant.tally import Tally

__all__ = ["ChatAssistant", "Tally"]
