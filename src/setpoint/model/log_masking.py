"""The secrets of the whole process, for a log that any of them could reach."""

import re
import threading
from collections.abc import Iterable

from setpoint.model.masking import Masker
from setpoint.model.values import MASK, Secret, secret_texts

_CREDENTIAL_IN_URL = re.compile(
    r"(?i)(://)[^/\s]*(?=@)|([?&;][\w.-]{0,40}(?:sig|signature|token|secret|password|credential|key)=)[^&\s]*"
)


class LogMasker:
    """It keeps nothing until it is started, since it never forgets."""

    def __init__(self) -> None:
        self.started = False
        self._masker, self._mutex = Masker(), threading.RLock()

    def start(self) -> None:
        if not self.started:
            self.started = True
            Secret.watchers.append(lambda secret: self.add(secret_texts(secret)))

    def add(self, secrets: Iterable[str]) -> None:
        if self.started:
            texts = list(secrets)
            with self._mutex:
                self._masker.add(texts)

    def mask(self, text: str) -> str:
        with self._mutex:
            return self._masker.mask(_CREDENTIAL_IN_URL.sub(rf"\1\2{MASK}", text))


log_masker = LogMasker()
