"""The web page's files, which reports are made from too."""

import json
from pathlib import Path

from stresslens.labels import HIGH_FROM, MODERATE_FROM
from stresslens.outputs.tables import FRAME_FIELDS, frame_columns

FOLDER = Path(__file__).parent
# The source of js/constants.js, which gives the page what the library defines.
CONSTANTS_JS = f"""\
export const MODERATE_FROM = {MODERATE_FROM}, HIGH_FROM = {HIGH_FROM};
export const FRAME_COLUMNS = {json.dumps(frame_columns())};
export const FRAME_FIELDS = {json.dumps(FRAME_FIELDS)};
"""
