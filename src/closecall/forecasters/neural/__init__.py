"""What all networks share: settings, layers and the one trainer."""
