"""What rules out an integral."""

from bayes_lecture.model.links.forms import NotConjugate


class NotIntegrable(NotConjugate):
    """The posterior itself is the trouble, so no other choice of integrated unknowns will help."""
