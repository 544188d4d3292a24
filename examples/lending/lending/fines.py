"""What late books cost."""

from datetime import date

from lending.loans import Ledger, Loan

CENTS_PER_DAY = 20
MOST_CENTS = 500


def fine(loan: Loan, today: date) -> int:
    """The fine for one loan, in cents."""
    days_late = max(0, (today - loan.due).days)
    return min(days_late * CENTS_PER_DAY, MOST_CENTS)


def fines_by_member(ledger: Ledger, today: date) -> dict[str, int]:
    """The total that each member owes, over all their overdue loans."""
    totals: dict[str, int] = {}
    for loan in ledger.overdue(today):
        totals[loan.member] = totals.get(loan.member, 0) + fine(loan, today)
    return totals


def mean_fine(ledger: Ledger, today: date) -> int:
    """What an overdue loan costs on average, in cents."""
    fines = [fine(loan, today) for loan in ledger.overdue(today)]
    return sum(fines) // len(fines)
