"""How well `repair` finds gaps without a trace."""
