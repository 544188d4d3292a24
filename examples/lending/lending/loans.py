"""Who has which book, and until when."""

from dataclasses import dataclass, field
from datetime import date, timedelta

LOAN_DAYS = 21


@dataclass
class Loan:
    title: str
    member: str
    due: date


@dataclass
class Ledger:
    loans: list[Loan] = field(default_factory=list)

    def lend(self, title: str, member: str, today: date) -> Loan:
        if any(loan.title == title for loan in self.loans):
            raise ValueError(f"{title} is already on loan")
        loan = Loan(title, member, today + timedelta(days=LOAN_DAYS))
        self.loans.append(loan)
        return loan

    def take_back(self, title: str) -> None:
        self.loans = [loan for loan in self.loans if loan.title != title]

    def overdue(self, today: date) -> list[Loan]:
        return [loan for loan in self.loans if loan.due < today]
