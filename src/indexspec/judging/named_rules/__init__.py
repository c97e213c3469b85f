"""What a framework does instead of following the specification, by name.

A known deviation that names a rule excuses that rule's answer and nothing else, and a diagnosis
says which rule a wrong answer agrees with.
"""

from indexspec.judging.named_rules import keys, narrowing, placement, stores

# Where several give one answer, a diagnosis names the first.
NAMED = {**placement.RULES, **stores.RULES, **keys.RULES, **narrowing.RULES}
