"""The date in a name that a phone, a messenger or a screenshot tool gave to a file."""

import re
from datetime import UTC, date, datetime

_DAY = r"(?P<year>20\d\d)[-_]?(?P<month>\d\d)[-_]?(?P<day>\d\d)"
_TIME = r"(?P<hour>\d\d?)[-_.: ]?(?P<minute>\d\d)[-_.: ]?(?P<second>\d\d)(?:\s?(?P<half>[ap])m\b)?"
_AT = r"(?:[-_ ]|,? [^\W\d]{1,5}(?: la?s)? )"  # also "at", "um", "à" or "a las"
_PROGRAMS = (
    r"img|vid|pxl|mvimg|pano|burst|photo|video|signal|whatsapp \w+|viber_\w+|screen ?shot"
    r"|screen[ _-]?record(?:ing|er)?|screencast|bildschirmfoto|capture d.[ée]cran"
    r"|captura de (?:pantalla|tela)|schermata|scherm.?afbeelding"
    r"|スクリーンショット|截屏|снимок экрана"
)
_PATTERNS = [
    re.compile(each, re.IGNORECASE)
    for each in (
        rf"(?:img|vid)-{_DAY}-wa\d",  # WhatsApp on Android
        rf"(?:{_PROGRAMS})(?: from)?[-_ ]?{_DAY}{_AT}?{_TIME}",
        rf"(?=\d{{8}}_\d{{6}}(?!\d)){_DAY}_{_TIME}",  # Samsung's camera
        rf"(?=\d{{4}}-\d\d-\d\d \d\d\.\d\d\.){_DAY} {_TIME}",  # Dropbox's camera uploads
        rf"\d{{8}}-(?:photo|video)-{_DAY}-{_TIME}",  # a chat that WhatsApp exported on iOS
        # Telegram's export
        rf"(?:photo|video)_\d+@(?P<day>\d\d)-(?P<month>\d\d)-(?P<year>20\d\d)_{_TIME}",
    )
]


def date_in_name(name: str) -> datetime | None:
    """The time that a name gives, with a zone only where that is UTC, as on a Pixel.

    >>> print(date_in_name("Screenshot 2023-01-13 at 9.44.31 PM.png"))
    2023-01-13 21:44:31
    >>> date_in_name("invoice-20240203.jpg")
    """
    if not (found := next(filter(None, (each.match(name) for each in _PATTERNS)), None)):
        return None
    parts = found.groupdict()
    year, month, day, hour, minute, second = (
        int(parts.get(each) or 0) for each in ("year", "month", "day", "hour", "minute", "second")
    )
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half in "pP")
    zone = UTC if name.upper().startswith("PXL") else None
    try:
        time = datetime(year, month, day, hour, minute, second, tzinfo=zone)
    except ValueError:
        return None
    return time if year <= date.today().year + 1 else None
