"""A live probe's suction with the sign that it was sent with."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("sensors", sa.Column("sent_kpa", sa.Double))
