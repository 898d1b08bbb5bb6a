import mlf

rows = mlf.compare(
    "../tickets/tickets.csv",
    test="../tickets/recent.csv",
    methods=["tfidf-svm", "centroid.Centroid:view=tfidf,name=Centroid"],
)
for row in rows:
    print(f"{row['method']}: micro F1 {row['micro_f1']:.3f}")
