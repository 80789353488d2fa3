"""A new berry takes the lowest number that no outline has, so no counter is kept."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    with op.batch_alter_table("cameras") as table:
        table.drop_column("last_berry")
