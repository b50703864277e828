"""The behaviour model: data, network, training, export and evaluation."""

SLEEP_TABLE = "sleep/Sleep_health_and_lifestyle_dataset.csv"
LIFESNAPS = "lifesnaps/daily_fitbit_sema_df_unprocessed.csv"
DATA_FILES = (SLEEP_TABLE, LIFESNAPS)
