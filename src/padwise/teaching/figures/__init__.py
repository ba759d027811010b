"""The book's interactive figures. Each is an ipywidgets widget.

A figure is a .py file, which draws a static picture with the real package, and the .js
file beside it. The browser tests check that the two show the same thing. A figure with
few states needs no script of its own: see `_scenes.py`.
"""

from padwise.teaching.figures._attention_pairs import AttentionPairs
from padwise.teaching.figures._attention_weights import AttentionWeights
from padwise.teaching.figures._batch_builder import BatchBuilder
from padwise.teaching.figures._batch_splitter import BatchSplitter
from padwise.teaching.figures._chat_labels import ChatLabels
from padwise.teaching.figures._openings import opening
from padwise.teaching.figures._own_text import OwnText
from padwise.teaching.figures._packed_row import PackedRow
from padwise.teaching.figures._padding_explorer import PaddingExplorer
from padwise.teaching.figures._process_boundary import ProcessBoundary
from padwise.teaching.figures._quiz import Quiz
from padwise.teaching.figures._sample_picker import SamplePicker
from padwise.teaching.figures._sort_predict_restore import SortPredictRestore
from padwise.teaching.figures._speech_frames import SpeechFrames
from padwise.teaching.figures._streams import StreamRestart, StreamShares

__all__ = [
    "AttentionPairs",
    "AttentionWeights",
    "BatchBuilder",
    "BatchSplitter",
    "ChatLabels",
    "OwnText",
    "PackedRow",
    "PaddingExplorer",
    "ProcessBoundary",
    "Quiz",
    "SamplePicker",
    "SortPredictRestore",
    "SpeechFrames",
    "StreamRestart",
    "StreamShares",
    "opening",
]
