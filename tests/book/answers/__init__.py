"""Answers to the exercises, right and wrong, as learners might write them.

Write an answer from the task's text, not from the checker's cases. A right answer with
a limit gives a few words of its remark, and any other must get no remark. A wrong
answer is here only if it is no declared mistake, and the cases could easily miss it.
"""

RIGHT = []  # (exercise, answer)
WRONG = []  # (exercise, answer)
REMARKS = {}  # a right answer -> words


class Answers:
    """Three decorators that file the answers to one exercise."""

    def __init__(self, exercise):
        self.exercise = exercise

    def right(self, answer):
        RIGHT.append((self.exercise, answer))
        return answer

    def noted(self, words):
        def add(answer):
            REMARKS[answer] = words
            return self.right(answer)

        return add

    def wrong(self, answer):
        WRONG.append((self.exercise, answer))
        return answer
