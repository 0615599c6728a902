"""`Function`, the transforms that users call, and the pipeline that joins the stages."""
