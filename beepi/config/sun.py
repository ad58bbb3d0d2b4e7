"""Where the sun is, by the usual low-precision series: good to a few minutes. Angles are in degrees."""

from math import acos, asin, atan2, cos, degrees, radians, sin

TILT = 23.44
_HORIZON = -0.833  # the sun's radius, and refraction
_DAY = 86400
_SECONDS_PER_DEGREE = _DAY / 360
_NOON_2000 = 946_728_000


def declination(when: float) -> float:
    return degrees(asin(sin(radians(TILT)) * sin(_longitudes(when)[1])))


def seconds_after_noon(when: float, longitude: float) -> float:
    """Negative before the sun is at its highest."""
    mean, true = _longitudes(when)
    right_ascension = atan2(cos(radians(TILT)) * sin(true), cos(true))
    return (when + (longitude + degrees(mean - right_ascension)) * _SECONDS_PER_DEGREE) % _DAY - _DAY / 2


def day_length(latitude: float, declination: float) -> float:
    """Seconds from sunrise to sunset: 0 in the polar night, and a whole day under the midnight sun."""
    place, sun = radians(latitude), radians(declination)
    cosine = (sin(radians(_HORIZON)) - sin(place) * sin(sun)) / (cos(place) * cos(sun))
    return 2 * degrees(acos(max(-1, min(1, cosine)))) * _SECONDS_PER_DEGREE


def _longitudes(when: float) -> tuple[float, float]:
    """The sun's mean and true places along the ecliptic, in radians."""
    days = (when - _NOON_2000) / _DAY
    mean, anomaly = 280.460 + 0.9856474 * days, radians(357.528 + 0.9856003 * days)
    return radians(mean), radians(mean + 1.915 * sin(anomaly) + 0.020 * sin(2 * anomaly))
