"""What people call their axes and velocities."""

import re

_SPELLINGS = {
    "x": "x xpos xposition positionx posx xcoord xcoordinate coordinatex lon longitude",
    "y": "y ypos yposition positiony posy ycoord ycoordinate coordinatey lat latitude",
    "z": "z zpos zposition positionz posz zcoord zcoordinate coordinatez depth",
    "time": "time t frame",
    "u": "u vx ux velx velocityx xvelocity velocityu uvelocity u10 uo uwnd uoriginal ucomponent",
    "v": "v vy uy vely velocityy yvelocity velocityv vvelocity v10 vo vwnd voriginal vcomponent",
    "w": "w vz uz velz velocityz zvelocity velocityw wvelocity wcomponent",
}
_ROLES = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings.split()}
AXES = ("time", "z", "y", "x")
VELOCITIES = ("u", "v", "w")


def key(name: object) -> str:
    """A name without its case, punctuation and group."""
    return re.sub(r"[\W_]", "", str(name).rpartition("/")[2]).casefold()


def role(name: object) -> str | None:
    """One of `AXES` or `VELOCITIES`, if the name means that."""
    return _ROLES.get(key(name))


def split_units(heading: str) -> tuple[str, str]:
    """The name and units in `u [m/s]`, `u (m/s)` or `U m/s`."""
    heading = heading.strip().strip("\"'").strip()
    if match := re.fullmatch(r"(.+?)\s*[\[(](.*)[\])]", heading):
        return match[1], match[2]
    name, _, units = heading.partition(" ")
    return (name, units.strip()) if units and role(name) and not role(heading) else (heading, "")
